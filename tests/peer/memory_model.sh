#!/usr/bin/env bash
# Usage: memory_model.sh AMDCC CPU
#
# An emulator can't see a missing cache operation, so this compares the sequence for every ordering, scope and address
# space with llc-19's: the same accesses, cache bits, write-backs and invalidates, each behind at least the same waits.
set -euo pipefail
amdcc=$1 cpu=$2
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Byte accesses leave every counter pending before the operation, and a short store marks its end.
count=0
case_of() {
    count=$((count + 1))
    cat <<EOF
define i8 @case$count(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %lds, ptr addrspace($1) %p,
                              i32 %x, i16 %mark) {
  store i8 1, ptr addrspace(1) %out
  %global = load i8, ptr addrspace(1) %in
  %local = load i8, ptr addrspace(3) %lds
  call void @llvm.amdgcn.sched.barrier(i32 0)
  $2
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i16 %mark, ptr addrspace(1) %in
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %sum = add i8 %global, %local
  %byte = trunc i32 ${3:-%x} to i8
  %result = add i8 %sum, %byte
  ret i8 %result
}
EOF
}

matrix() {
    echo 'target triple = "amdgcn-amd-amdhsa"'
    echo 'declare void @llvm.amdgcn.sched.barrier(i32)'
    for name in singlethread wavefront workgroup agent "" {singlethread,wavefront,workgroup,agent}-one-as one-as; do
        local scope="syncscope(\"$name\")"
        for order in acquire release acq_rel seq_cst; do
            case_of 1 "fence $scope $order"
        done
        for space in 0 1 3; do
            local p="ptr addrspace($space) %p"
            for order in unordered monotonic acquire seq_cst; do
                case_of $space "%old = load atomic i32, $p $scope $order, align 4" %old
            done
            for order in unordered monotonic release seq_cst; do
                case_of $space "store atomic i32 %x, $p $scope $order, align 4"
            done
            for order in monotonic acquire release acq_rel seq_cst; do
                case_of $space "%old = atomicrmw add $p, i32 %x $scope $order" %old
                case_of $space "%old = atomicrmw add $p, i32 %x $scope $order"
                case_of $space "%pair = cmpxchg $p, i32 %x, i32 7 $scope $order monotonic
                                %old = extractvalue {i32, i1} %pair, 0" %old
            done
            case_of $space "%pair = cmpxchg $p, i32 %x, i32 7 $scope release acquire"
        done
    done
    for space in 0 1 3 5; do
        local p="ptr addrspace($space) %p"
        case_of $space "%old = load volatile i32, $p" %old
        case_of $space "store volatile i32 %x, $p"
        case_of $space "%old = load i32, $p, !nontemporal !0" %old
        case_of $space "store i32 %x, $p, !nontemporal !0"
    done
    echo '!0 = !{i32 1}'
}

# One line for each event after the byte accesses: the function, the instruction and its bits, then after a "|" the
# counters that have drained since they were last raised.
events() {
    awk '/^case[0-9]+:/ { name = $1; delete drained }
         $1 == "s_waitcnt" { if (/vmcnt\(0\)/) drained["vm"]; if (/lgkmcnt\(0\)/) drained["lgkm"] }
         $1 == "s_waitcnt_vscnt" && $3 ~ /^(0x)?0$/ { drained["vs"] }
         $1 ~ /^(flat|global|scratch|buffer|ds)_/ {
             event = $1
             for (i = 2; i <= NF; i++) if ($i ~ /^(glc|slc|dlc|sc0|sc1|nt)$/) event = event " " $i
             if ($1 !~ /byte|_[uib]8/)
                 print name, event, "|", ("vm" in drained), ("lgkm" in drained), ("vs" in drained)
             if ($1 !~ /inv|wbl2/) delete drained
         }' "$1"
}

matrix >"$work/matrix.ll"
"$amdcc" -verify -mcpu="$cpu" "$work/matrix.ll" -o "$work/ours.s"
llc-19 -mcpu="$cpu" "$work/matrix.ll" -o "$work/theirs.s"
events "$work/ours.s" >"$work/ours"
events "$work/theirs.s" >"$work/theirs"
test "$(wc -l <"$work/theirs")" -gt "$count"
diff <(cut -d'|' -f1 "$work/ours") <(cut -d'|' -f1 "$work/theirs")
paste -d'|' "$work/ours" "$work/theirs" | awk -F'|' '
    { split($2, ours, " "); split($4, theirs, " ") }
    ours[1] < theirs[1] || ours[2] < theirs[2] || ours[3] < theirs[3] { print "a wait is missing:", $0; failed = 1 }
    END { exit failed }'
