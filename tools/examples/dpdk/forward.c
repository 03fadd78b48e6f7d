// SPDX-License-Identifier: GPL-2.0
/*
 * A two-stage DPDK pipeline: the main core receives packets into a ring in
 * huge-page memory, and a worker core sends them on. It knows nothing of varwatch.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <rte_ring.h>

#define PORT		0
#define BURST		32
#define BURSTS_PER_SEC	128
#define RING_SIZE	1024
#define POOL_SIZE	2047
#define DESCRIPTORS	128

static struct rte_ring *ring;

static int transmit(void *unused __rte_unused)
{
	struct rte_mbuf *packets[BURST];

	pthread_setname_np(pthread_self(), "transmitter");
	for (;;) {
		unsigned int count = rte_ring_dequeue_burst(ring, (void **)packets, BURST, NULL);
		unsigned int sent = rte_eth_tx_burst(PORT, 0, packets, count);

		rte_pktmbuf_free_bulk(packets + sent, count - sent);
	}
	return 0;
}

static void receive(void)
{
	struct rte_mbuf *packets[BURST];

	for (uint64_t due = rte_get_timer_cycles();; due += rte_get_timer_hz() / BURSTS_PER_SEC) {
		unsigned int count = rte_eth_rx_burst(PORT, 0, packets, BURST);
		unsigned int queued = rte_ring_enqueue_burst(ring, (void **)packets, count, NULL);

		rte_pktmbuf_free_bulk(packets + queued, count - queued);
		/* A virtual device always has packets, so this stands in for the line rate. */
		while (rte_get_timer_cycles() < due)
			usleep(10000);
	}
}

static int start_port(void)
{
	static const struct rte_eth_conf defaults;
	struct rte_mempool *pool;

	pool = rte_pktmbuf_pool_create("packets", POOL_SIZE, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
				       SOCKET_ID_ANY);
	return !pool || rte_eth_dev_configure(PORT, 1, 1, &defaults) ||
	       rte_eth_rx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool) ||
	       rte_eth_tx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL) ||
	       rte_eth_dev_start(PORT);
}

int main(int argc, char **argv)
{
	if (rte_eal_init(argc, argv) < 0 || start_port())
		rte_exit(EXIT_FAILURE, "cannot start port %d: %s\n", PORT, rte_strerror(rte_errno));
	ring = rte_ring_create("to_tx", RING_SIZE, SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ);
	if (!ring || rte_eal_remote_launch(transmit, NULL, rte_get_next_lcore(-1, 1, 0)))
		rte_exit(EXIT_FAILURE, "cannot start the worker; it needs a second core\n");
	receive();
	return 0;
}
