# Run as a script: writes OUTPUT, which defines SYMBOL as the riffle_embedded_file list of FILES.
# Their names are relative to BASE.
set(texts "")
set(entries "")
set(number 0)
foreach(path IN LISTS FILES)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(RELATIVE_PATH name "${BASE}" "${path}")
  string(APPEND texts "static const unsigned char text_${number}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${name}\", (const char *)text_${number}},\n")
  math(EXPR number "${number} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${texts}"
  "const riffle_embedded_file ${SYMBOL}[] = {\n${entries}    {0, 0}};\n")
