# libFuzzer targets, one for each reader.
