/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef BPF_LIB_BUCKET_H
#define BPF_LIB_BUCKET_H

#include <linux/types.h>

/* Bucket n holds durations up to 2^n microseconds, and the last holds the rest. */
#define NR_BUCKETS 26

/* @a > @b, for values under 2^63, in a way that the compiler cannot turn into a branch. */
static inline __attribute__((always_inline)) __u64 exceeds(__u64 a, __u64 b)
{
	__u64 difference = b - a;

	__asm__ volatile("" : "+r"(difference));
	return difference >> 63;
}

/*
 * Without branches, which the CPU would mispredict and the verifier would follow one by one; and
 * without a division, by taking a microsecond for 1024 ns and correcting for that at the end.
 */
static inline __attribute__((always_inline)) __u64 latency_bucket(__u64 ns)
{
	__u64 rest = (ns - exceeds(ns, 0)) >> 10, bucket = 0;

	if (ns > 1000ULL << (NR_BUCKETS - 2))
		return NR_BUCKETS - 1;
#ifdef __clang__
#pragma unroll
#endif
	for (int bits = 16; bits; bits /= 2) {
		__u64 shift = exceeds(rest, (1ULL << bits) - 1) * bits;

		rest >>= shift;
		bucket += shift;
	}
	bucket += rest;
	bucket += exceeds(ns, 1000ULL << bucket);
	__asm__ volatile("" : "+r"(bucket)); /* the verifier must see the bound */
	return bucket < NR_BUCKETS ? bucket : NR_BUCKETS - 1;
}

#endif
