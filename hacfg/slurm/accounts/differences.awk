# Reads the file of QOS and accounts, and prints what the database lacks. It runs inside single
# quotes, and so has none. The database has three kinds of record: "qos" and "account" are common
# to all its clusters, and "assoc" is what an account has in this one.

function read_line(line,    kind, name, key, value, own) {
    while (match(line, /^[ \t]*[A-Za-z]+=/)) {
        key = substr(line, 1, RLENGTH - 1); sub(/^[ \t]*/, "", key)
        line = substr(line, RLENGTH + 1)
        if (match(line, /^"[^"]*"/)) value = substr(line, 2, RLENGTH - 2)
        else { match(line, /^[^ \t]*/); value = substr(line, 1, RLENGTH) }
        line = substr(line, RLENGTH + 1)
        value = unescaped(value)
        if (key == "ForCluster") cluster = tolower(value)
        else if (key == "ForeignDatabase") is_foreign = value == "YES"
        else if (key == "ClusterQOS") continue
        else if (key == "QosName" || key == "AccountName") {
            kind = key == "QosName" ? "qos" : "assoc"
            names[kind, ++count[kind]] = name = value
        } else {
            own = kind == "assoc" && key ~ /^(Description|Organization|Flags)$/ ? "account" : kind
            want[own, name, key] = value
            keys[own, name] = keys[own, name] " " key
            if (!((own, key) in is_asked)) asked[own] = asked[own] " " key
            is_asked[own, key] = 1
        }
    }
}

# sacctmgr stores a backquote for either quote, but would cut a text that starts with one.
function unescaped(text,    plain) {
    while (match(text, /\\./)) {
        plain = plain substr(text, 1, RSTART - 1) substr(text, RSTART + 1, 1)
        text = substr(text, RSTART + 2)
    }
    text = plain text
    gsub(/["\047]/, "`", text); gsub(/\t/, " ", text)
    return text
}

function quoted(text) { gsub(/\047/, "", text); return "\047" text "\047" }

# Fills `have` from rows whose last field may be any text. Those of users are left out.
function query(kind, what, key,    command, row, at, name) {
    command = "timeout 300 sacctmgr --noheader --parsable2 show " what
    while ((command | getline row) > 0) {
        if (kind == "assoc" && !sub(/^\|/, "", row)) continue
        at = index(row "|", "|")
        name = tolower(substr(row, 1, at - 1))
        have[kind, name, key] = substr(row, at + 1)
        if (!((kind, name) in exists)) size[kind]++
        exists[kind, name] = 1
    }
    if (close(command)) { print "cannot read the database: " command > "/dev/stderr"; exit 1 }
}

function query_each(kind, what,    list, n, i) {
    query(kind, what)
    n = split(asked[kind], list, " ")
    for (i = 1; i <= n; i++)
        query(kind, what "," (list[i] == "Parent" ? "ParentName" : list[i]), list[i])
}

function read_database(    assoc) {
    assoc = "association " quoted("cluster=" cluster)
    query("cluster", "cluster format=Cluster")
    query("tres", "tres format=Type,Name | sed -e \"s/|$//\" -e \"s,|,/,\"")
    query_each("qos", "qos format=Name")
    query_each("account", "account format=Account")
    if (("cluster", cluster) in exists)
        query_each("assoc", assoc " WOPLimits WithRawQOSLevel format=User,Account")
}

function seconds(text,    part, days, n) {
    if (split(text, part, "-") == 2) { days = part[1]; text = part[2] }
    n = split(text, part, ":")
    if (days != "" || n == 3) return days * 86400 + part[1] * 3600 + part[2] * 60 + part[3]
    return part[1] * 60 + part[2]
}

# In megabytes for what Slurm counts so.
function amount(name, text,    power) {
    power = match(text, /[kmgtp]/) ? index("kmgtp", substr(text, RSTART, 1)) : 0
    if (power && name ~ /^(mem|bb\/.*|gres\/gpumem)$/) power -= 2
    sub(/[kmgtp].*/, "", text)
    return sprintf("%.0f", text * 1024 ^ power)
}

function read_tres(text, limits,    item, n, i, pair) {
    n = split(tolower(text), item, ",")
    for (i = 1; i <= n; i++)
        if (split(item[i], pair, "=") == 2 && pair[2] != "-1")
            limits[pair[1]] = amount(pair[1], pair[2])
}

# sacctmgr merges a list of TRES with the one that it has, so those that are gone are cleared.
function tres_change(wanted, had,    new, old, name, change) {
    read_tres(wanted, new); read_tres(had, old)
    for (name in old) if (!(name in new)) change = change "," name "=-1"
    for (name in new)
        if (!(("tres", name) in exists)) print "waits\t" name
        else if (!(name in old) || old[name] != new[name]) change = change "," name "=" new[name]
    return substr(change, 2)
}

function is_within(some, others,    item, n, i) {
    n = split(tolower(some), item, ",")
    for (i = 1; i <= n; i++) if (!index("," tolower(others) ",", "," item[i] ",")) return 0
    return 1
}

# Of a list such as `+a,-b`. The database has a list like it, or one that replaces that of the parent.
function has_each(wanted, had,    item, n, i) {
    n = split(wanted, item, ",")
    for (i = 1; i <= n; i++)
        if (had ~ /^([-+]|$)/) { if (!is_within(item[i], had)) return 0 }
        else if (is_within(substr(item[i], 2), had) != (item[i] ~ /^\+/)) return 0
    return 1
}

function is_same(kind, key, wanted, had) {
    if (key ~ /^(Description|Organization|Comment)$/) return tolower(wanted) == tolower(had)
    if (kind == "account") return is_within("UsersAreCoords", wanted) == is_within("UsersAreCoords", had)
    if (key == "Flags") { gsub(/(^|,)(PartQOS|None)(,|$)/, ",", had); gsub(/^,|,$/, "", had) }
    if (key == "QOS" && wanted ~ /^[-+]/) return has_each(wanted, had)
    if (key == "PreemptMode" && wanted == "OFF") wanted = "cluster"
    if (wanted == "-1") wanted = ""
    if (wanted == "" || had == "") return wanted == had
    if (key ~ /Wall/) return int((seconds(wanted) + 59) / 60) * 60 == seconds(had)
    if (key ~ /Time/) return (key == "GraceTime" ? wanted + 0 : seconds(wanted)) == seconds(had)
    if (key ~ /Factor|UsageThreshold/) return sprintf("%f", wanted) == sprintf("%f", had)
    if (key !~ /QOS|Parent|Preempt/ && (wanted had) ~ /^[0-9]+$/) return wanted + 0 == had + 0
    return is_within(wanted, had) && is_within(had, wanted)
}

# The arguments for those of the options of a record that differ, and that match a pattern.
function changes(kind, name, only, except,    list, n, i, key, wanted, had, found) {
    n = split(keys[kind, name], list, " ")
    for (i = 1; i <= n; i++) {
        key = list[i]; wanted = want[kind, name, key]; had = have[kind, name, key]
        if (key !~ only || key == except) continue
        if (key ~ /TRES/) { if ((wanted = tres_change(wanted, had)) == "") continue }
        else if (is_same(kind, key, wanted, had)) continue
        else if (key == "Flags" && wanted == "") wanted = "-1"
        found = found "\t" key "=" wanted
        if (kind != "assoc" && is_shared && (kind, name) in exists && !is_within(name, ENVIRON["ALLOWED"]))
            print "shared\t  " kind " " name " has " key "=" had ", and the site has " want[kind, name, key]
    }
    return found
}

function modify(what, arguments) { if (arguments != "") print "run\tmodify\t" what "\tset" arguments }

function print_qos(    i, name) {
    for (i = 1; i <= count["qos"]; i++) {
        name = names["qos", i]
        if (("qos", name) in exists) modify("qos\twhere\tname=" name, changes("qos", name, ".", "Preempt"))
        else print "run\tadd\tqos\tname=" name changes("qos", name, ".", "Preempt") "\nnew\t" name
    }
    for (i = 1; i <= count["qos"]; i++)
        modify("qos\twhere\tname=" names["qos", i], changes("qos", names["qos", i], "^Preempt$"))
}

function print_accounts(    i, name, here) {
    if (count["assoc"] && !(("cluster", cluster) in exists)) print "run\tadd\tcluster\tname=" cluster
    for (i = 1; i <= count["assoc"]; i++) {
        name = names["assoc", i]; here = "name=" name "\tcluster=" cluster
        if (("assoc", name) in exists || name == "root") {
            modify("account\twhere\t" here, changes("assoc", name, "^Parent$"))
            modify("account\twhere\t" here, changes("assoc", name, ".", "Parent"))
        } else {
            print "run\tadd\taccount\t" here changes("assoc", name, ".")
            if (!(("account", name) in exists)) print "new\t" name
        }
        modify("account\twhere\tname=" name, changes("account", name, "."))
    }
}

{ read_line($0) }

END {
    if (cluster == "") { print FILENAME " has no line ForCluster=" > "/dev/stderr"; exit 1 }
    read_database()
    is_shared = is_foreign && size["cluster"] > (("cluster", cluster) in exists)
    print_qos()
    print_accounts()
}
