/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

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

static const __u8 bits_in_byte[256] = {
	[1] = 1,	 [2 ... 3] = 2,	  [4 ... 7] = 3,    [8 ... 15] = 4,
	[16 ... 31] = 5, [32 ... 63] = 6, [64 ... 127] = 7, [128 ... 255] = 8,
};

/*
 * Without branches, which the CPU would mispredict and the verifier would follow one by one; and
 * without a division, by taking a microsecond for 1024 ns and correcting for that at the end.
 */
static inline __attribute__((always_inline)) __u64 latency_bucket(__u64 ns)
{
	__u64 rough_us = ns >> 10, bucket;

	if (ns > 1000ULL << (NR_BUCKETS - 2))
		return NR_BUCKETS - 1;
	bucket = 8 * (exceeds(rough_us, 0xff) + exceeds(rough_us, 0xffff));
	rough_us >>= bucket;
	__asm__ volatile("" : "+r"(rough_us)); /* the verifier must see the bounds */
	bucket += bits_in_byte[rough_us & 0xff];
	bucket += exceeds(ns, 1000ULL << bucket);
	__asm__ volatile("" : "+r"(bucket));
	return bucket < NR_BUCKETS ? bucket : NR_BUCKETS - 1;
}
