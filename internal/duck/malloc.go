package duck

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void keepFreed(int bytes) {
	mallopt(M_MMAP_THRESHOLD, bytes < 32 << 20 ? bytes : 32 << 20);
	mallopt(M_TRIM_THRESHOLD, bytes);
	mallopt(M_MXFAST, 0);
}
static void returnFreed() { malloc_trim(0); }
#else
static void keepFreed(int bytes) {}
static void returnFreed() {}
#endif
*/
import "C"

import "time"

const returnEvery = 5 * time.Second

// TuneAllocator is for the whole process. DuckDB allocates through the C library, which by itself gives back large blocks
// so soon that each query faults them in again, and never gives back the gaps between small ones.
func TuneAllocator(memoryBytes int64) {
	C.keepFreed(C.int(min(memoryBytes/64, 1<<30)))
	go func() {
		for range time.Tick(returnEvery) {
			C.returnFreed()
		}
	}()
}
