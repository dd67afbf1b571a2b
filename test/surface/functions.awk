# Reads preprocessed headers, one declaration to a record, and writes the table that surface.h describes. It has a row
# for every exported function, and fails on a parameter that it cannot pass, so none is left out unnoticed.
BEGIN {
    RS = ";"
    if (library == "THX") print "#include <THX/THX.h>"
    print "#include \"surface/surface.h\""

    from_float["half"] = "THC_float2half"; to_float["half"] = "THC_half2float"
    from_float["THHalf"] = "TH_float2half"; to_float["THHalf"] = "TH_half2float"
    from_float["THBFloat16"] = "TH_float2bfloat16"; to_float["THBFloat16"] = "TH_bfloat162float"
    # Pointers for which an op always gets the same value.
    constant["int64_t*batchSizes"] = constant["int64_t*stride"] = "NULL"
    constant["_Bool*output_mask"] = "(const bool[]){1, 1, 1, 1}"
    # Each field of these structs counts as a parameter. One marked * is an array, with that value throughout.
    fields["THPooling*"] = "dims *size *stride *padding *dilation ceilMode divisor countsPadding"
    fields["THConvolution*"] = "*stride *padding *dilation groups transposed *outputPadding"
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function bare(type) {
    gsub(/const|struct|volatile|unsigned| /, "", type)
    return type
}

function kind_of(type,    on_host) {
    on_host = sub(/^THCuda/, "", type) ? "false" : "true"
    gsub(/^TH|(Tensor|Storage)\*+$/, "", type)
    return "{TH_" (type == "" ? "Float" : type) ", " on_host "}"
}

# The `role` and `kind` of a bare C type in the current function.
function role_of(type) {
    if (type == "THXTensor*") return "A_HANDLE, {0}"
    if (type == "THXTensor**" && (position == 1 || !is_op)) return "NEW_HANDLE, {0}"
    if (type == "THLongStorage*" && is_op && (name !~ /Storage_/ || name ~ /InferSize/)) return "SIZE_LIST, {0}"
    if (type == "THGenerator*") return "GENERATOR, {0}"
    if (type == "char*") return "OPTION, {0}"
    if (type ~ /^(float|double|half|THHalf|THBFloat16)$/) return "FRACTION, {0}"
    if (type ~ /^(int|char|short|_Bool|u?int(8|16|32)_t|TH(Char|CDim|Type|XType|XTapeUse|GroupReduction|Activation|Causality|Cell|Status|ErrorMode)|cu.*(Error|Status)_t)$/) return "SMALL_INTEGER, {0}"
    if (type ~ /^(long|longlong|u?int64_t|size_t|ptrdiff_t|THC(Seed|Cycles))$/) return "LARGE_INTEGER, {0}"
    if (type ~ /^TH[A-Za-z0-9]*Tensor\*$/) return "A_TENSOR, " kind_of(type)
    if (type ~ /^TH[A-Za-z0-9]*Storage\*$/) return "A_STORAGE, " kind_of(type)
    return "A_POINTER, {0}"
}

# Adds a parameter to the current row, and returns the expression for its value.
function add(parameter, role, type, is_written) {
    parameters = parameters sprintf("{\"%s\", %s, %d, %d, \"%s\"}, ", parameter, role, is_written, position, type)
    return "a[" count++ "]." (role ~ /INTEGER,/ ? "integer" : role ~ /FRACTION/ ? "fraction" : "pointer")
}

function add_struct(type,    field, i, text, value) {
    for (i = 1; i <= split(fields[type], field, " "); i++) {
        value = add(substr(field[i], field[i] ~ /^\*/ ? 2 : 1), "LARGE_INTEGER, {0}", "", 0)
        text = text (field[i] ~ /^\*/ ? "{" value ", " value ", " value "}, " : value ", ")
    }
    return "&(" substr(type, 1, length(type) - 1) "){" text "}"
}

function skip_declared() {
    at++
    position++
}

# An op's array and its count are one parameter.
function add_list(parameter, type, is_written,    role, list, items) {
    role = type ~ /THX/ ? "TENSOR_LIST, {0}" : type ~ /Tensor/ ? "TENSOR_LIST, " kind_of(type) : "INTEGER_LIST, {0}"
    if (parameter == "nDimension") {
        list = "((array *)" add("sizes", role, type, 0) ")"
        skip_declared()
        return list "->count, " list "->items"
    }
    if (type == "char**") {
        skip_declared()
        return "(const char *[]){" add(parameter, "OPTION, {0}", type, 0) "}, 1"
    }
    list = "((array *)" add(parameter, role, type, is_written) ")"
    items = type == "int*" ? "as_ints(" list ")" : list "->items"
    if (declared[at + 1] !~ /^ *int /) return items
    skip_declared()
    return items ", " list "->count"
}

# Returns the argument for declared[at].
function add_declared(    parameter, type, value) {
    if (!match(declared[at], /[A-Za-z0-9_]+ *(\[[0-9]*\])? *$/)) {
        print "cannot pass \"" declared[at] "\" to " name > "/dev/stderr"
        exit 1
    }
    parameter = trim(substr(declared[at], RSTART))
    type = bare(substr(declared[at], 1, RSTART - 1)) (sub(/\[.*/, "", parameter) ? "*" : "")
    if (is_op && type == "THCState*") return "state"
    position++
    if (is_op && (type parameter) in constant && declared[at + 1] !~ /^ *int /) return constant[type parameter]
    if (is_op && type in fields) return add_struct(type)
    if (is_op && parameter == "scale_factors") { # left empty, so that output_size decides
        skip_declared()
        return "NULL, 0"
    }
    if (is_op && (parameter == "nDimension" || ((position > 1 || parameter == "tensors") && type ~ /^(int\*|int64_t\*|char\*\*|.*Tensor\*\*)$/)))
        return add_list(parameter, type, declared[at] ~ /^ *THXTensor/ && parameter != "tensors")
    if (type == "THScalar") return "(THScalar){" add(parameter, "LARGE_INTEGER, {0}", type, 0) "}"
    if (type == "THOperand") {
        value = add(parameter, "A_POINTER, {0}", type, 1)
        return "(THOperand){" value ", " add("its type", "SMALL_INTEGER, {0}", "", 0) "}"
    }
    if (type == "char*" && declared[at] !~ /const/) type = "buffer"
    value = add(parameter, role_of(type), type, declared[at] !~ /const/)
    return type in from_float ? from_float[type] "(" value ")" : value
}

# Returns what stands before the call, with one parenthesis open.
function keep_result(type,    role) {
    role = role_of(type)
    if (!is_op || type == "THStatus" || !(role ~ /INTEGER|FRACTION/ || (role !~ /POINTER/ && name ~ /_new/))) {
        add("the result", "NOTHING, {0}", "", 0)
        return "("
    }
    role = add("the result", role, type, 0)
    sub(/.*\./, "r->", role)
    return role " = " to_float[type] "("
}

/visibility *\("default"\)/ {
    gsub(/[\n\t]/, " ")
    sub(/.*[{}]/, "")
    gsub(/__attribute__ *\(\(([^()]|\([^()]*\))*\)\)|extern |_Noreturn |, \.\.\./, "")
    gsub(/\(\*[a-z]+\)\([^()]*\)/, "*callback")
    if (!match($0, library == "THX" ? "THX[A-Za-z0-9_]+ *\\(" : "_*TH[A-Za-z0-9_]+ *\\(")) next
    name = trim(substr($0, RSTART, RLENGTH - 1))
    returned = bare(substr($0, 1, RSTART - 1))
    list = substr($0, RSTART + RLENGTH)
    sub(/\) *$/, "", list)
    if (seen[name]++) next

    is_op = name ~ /^THX_|^TH[A-Za-z0-9]+(Tensor|Storage)_/ && name !~ /^THXTensor_|^THX_(call|backward)$|T7$/ &&
        name !~ /_(newWith(Data|Alloc|Mapping).*|rawCopy|.*ptr|expandNd|inferSize[N2]|inferExpandGeometry|checkGPU|calculateAdvancedIndexingOffsets)$/ &&
        name !~ /_(free|freeCopyTo|retain|setFlag|clearFlag)$/
    count = position = 0
    arguments = parameters = ""
    for (at = 1; at <= split(list, declared, ",") && trim(list) != "void"; at++) arguments = arguments ", " add_declared()
    if (is_op && parameters ~ /A_POINTER/) {
        print name " is an op, but takes a pointer that cannot be made up" > "/dev/stderr"
        exit 1
    }
    printf "static void call_%s(const datum *a TH_UNUSED, datum *r TH_UNUSED) { %s%s(%s)); }\n", name,
        keep_result(returned), name, substr(arguments, 3)
    rows[++row_count] = sprintf("    {\"%s\", call_%s, %d, %d, (const struct parameter[]){%s}},", name, name, is_op, count - 1, parameters)
}

END {
    print "const function functions[] = {"
    for (i = 1; i <= row_count; i++) print rows[i]
    print "};\nconst int function_count = TH_COUNT_OF(functions);"
}
