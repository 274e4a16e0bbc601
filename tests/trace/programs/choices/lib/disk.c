int disk_open(int x) { return x + 2; }
__attribute__((no_instrument_function)) int disk_quiet(int x) { return x + 3; }
