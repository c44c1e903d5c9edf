package duck

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void returnFreed() { malloc_trim(0); }
#else
static void returnFreed() {}
#endif
*/
import "C"

import "time"

const returnEvery = 5 * time.Second

// TrimMemory goes on for as long as the process. All but DuckDB's buffers come from the C library, which by itself
// never gives back the gaps between blocks, so that resident memory creeps.
func TrimMemory() {
	for range time.Tick(returnEvery) {
		C.returnFreed()
	}
}
