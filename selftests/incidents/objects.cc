// SPDX-License-Identifier: GPL-2.0
// Incidents in C++.
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "stage.h"

namespace bank {
struct account {
	long balance;
	std::mutex guard;
} savings, checking;

std::shared_mutex rates;

__attribute__((noinline)) void transfer(account &from, account &to, void (*between)())
{
	std::lock_guard<std::mutex> first(from.guard);

	between();
	std::lock_guard<std::mutex> second(to.guard);

	to.balance = from.balance;
}
}

INCIDENT(cxx_deadlock)
{
	bank::transfer(bank::savings, bank::checking, [] {
		start_thread("culprit", [] { bank::transfer(bank::checking, bank::savings, ready); });
		beat();
	});
}

INCIDENT(cxx_shared_mutex)
{
	start_thread("culprit", [] {
		std::unique_lock<std::shared_mutex> writing(bank::rates);

		ready();
		std::this_thread::sleep_for(std::chrono::hours(1));
	});
	beat();
	std::shared_lock<std::shared_mutex> reading(bank::rates);
}

INCIDENT(cxx_unkept_promise)
{
	std::promise<int> promise;

	beat();
	promise.get_future().wait();
}
