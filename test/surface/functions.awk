# Reads preprocessed headers, one declaration to a record, and writes the table that surface.h describes: every Float
# and Byte function of tensors and storages, or every op of THX, whose parameters a test can make up.
# Those that take a raw pointer or
# a file name are left to their own tests.
BEGIN {
    RS = ";"
    typed = "TH(Float|Byte|Cuda|CudaByte)(Tensor|Storage)"
    if (library == "THX") print "#include <THX/THX.h>"
    print "#include \"surface/surface.h\""
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

# The `role` and `kind` of a C type, or "" if it has none.
function describe(type, function_name,    name, on_host) {
    gsub(/const|struct | /, "", type)
    if (type == "THXTensor*") return "A_HANDLE, {0}"
    if (type == "THXTensor**") return "NEW_HANDLE, {0}"
    if (type == "THLongStorage*" && function_name !~ /Storage_/) return "SIZE_LIST, {0}"
    if (type == "THGenerator*") return "GENERATOR, {0}"
    if (type == "char*") return "OPTION, {0}"
    if (type ~ /^(float|double)$/) return "FRACTION, {0}"
    if (type ~ /^(int|char|bool|_Bool|uint8_t|THXType)$/) return "SMALL_INTEGER, {0}"
    if (type ~ /^(long|int64_t|size_t|ptrdiff_t)$/) return "LARGE_INTEGER, {0}"
    if (type !~ /^TH[A-Za-z]*(Tensor|Storage)\*$/) return ""
    name = type
    on_host = sub(/^THCuda/, "", name) ? "false" : "true"
    gsub(/^TH|(Tensor|Storage)\*$/, "", name)
    return (type ~ /Tensor/ ? "A_TENSOR" : "A_STORAGE") ", {TH_" (name == "" ? "Float" : name) ", " on_host "}"
}

{
    gsub(/[\n\t]/, " ")
    gsub(/__attribute__ *\(\(([^()]|\([^()]*\))*\)\)|extern /, "")
    if (!match($0, (library == "THX" ? "THX" : typed) "_[A-Za-z0-9_]+ *\\(") || /[{}]/) next
    name = trim(substr($0, RSTART, RLENGTH - 1))
    returned = trim(substr($0, 1, RSTART - 1))
    list = substr($0, RSTART + RLENGTH)
    sub(/\) *$/, "", list)
    if (seen[name]++) next

    count = 0
    arguments = parameters = ""
    for (i = 1; i <= split(list, declared, ","); i++) {
        if (trim(declared[i]) == "void") continue
        if (declared[i] ~ /THCState/) {
            arguments = ", state"
            continue
        }
        if (!match(declared[i], /[A-Za-z0-9_]+ *$/)) next
        parameter = trim(substr(declared[i], RSTART))
        role = describe(substr(declared[i], 1, RSTART - 1), name)
        datum = "a[" count++ "]." (role ~ /INTEGER/ ? "integer" : role ~ /FRACTION/ ? "fraction" : "pointer")
        if (library == "THX" && declared[i] ~ /const (int64_t \*|THXTensor \*const \*)/) {
            if (declared[++i] !~ /^ *int /) next
            role = (role == "" ? "INTEGER_ARRAY" : "HANDLE_ARRAY") ", {0}"
            datum = "((array *)" datum ")->items, ((array *)" datum ")->count"
        } else if (role == "" || parameter ~ /file|path/ || (role ~ /NEW_HANDLE/ && i > 1)) next
        parameters = parameters "{\"" parameter "\", " role ", " (declared[i] !~ /const/) "}, "
        arguments = arguments ", " datum
    }

    role = describe(returned, name)
    if (role ~ /INTEGER|FRACTION/) keep = "r->" (role ~ /INTEGER/ ? "integer" : "fraction") " = "
    else if (role != "" && name ~ /_new/) keep = "r->pointer = "
    else {
        keep = ""
        role = "NOTHING, {0}"
    }
    printf "static void call_%s(const datum *a TH_UNUSED, datum *r TH_UNUSED) { %s%s(%s); }\n", name, keep, name, substr(arguments, 3)
    rows = rows sprintf("    {\"%s\", call_%s, %d, {%s{\"the result\", %s, 0}}},\n", name, name, count, parameters, role)
}

END {
    printf "const function functions[] = {\n%s};\nconst int function_count = TH_COUNT_OF(functions);\n", rows
}
