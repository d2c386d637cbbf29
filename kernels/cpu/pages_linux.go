package cpu

import "golang.org/x/sys/unix"

// preferHugePages spares page faults and TLB misses. It is only advice, and may be refused.
func preferHugePages(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) }
