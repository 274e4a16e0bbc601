# cmake -DOUTPUT=FILE.c -DFILES=LIST -P embed.cmake
# Writes the table of server/assets.h.
set(rows "")
foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" text "${digits}")
  string(APPEND rows "\t{ \"${name}\", \"${text}\" },\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/assets.h\"\n\nconst struct asset assets[] = {\n${rows}\t{ 0 },\n};\n")
