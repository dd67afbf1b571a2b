# Writes the table of lib/THC/libraries/embedded.h: each file under the names by which it is included, and the names in
# `empty` without any text.
function add(name, text) {
    names = names "    \"" name "\",\n"
    texts = texts "    " text ",\n"
    count++
}

BEGIN { print "#include \"THC/libraries/embedded.h\"" }

FNR == 1 {
    printf "%sstatic const char text_%d[] =", files ? ";\n" : "", files + 1
    name = FILENAME
    sub(/^(lib|include)\//, "", name)
    add(name, "text_" ++files)
    if (sub(/^TH\//, "", name)) add(name, "text_" files)
}

{
    gsub(/["\\?]/, "\\\\&")
    printf "\n    \"%s\\n\"", $0
}

END {
    for (i = 1; i <= split(empty, list, " "); i++) add(list[i], "\"\"")
    print ";\nconst char *const thc_embedded_names[] = {\n" names "};"
    print "const char *const thc_embedded_texts[] = {\n" texts "};\nconst int thc_embedded_count = " count ";"
}
