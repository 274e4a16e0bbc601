# The compiler plugins. Each is built only where its compiler has headers.
