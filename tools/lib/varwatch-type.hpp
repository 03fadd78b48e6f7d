/* SPDX-License-Identifier: GPL-2.0 */
/* VARWATCH_TYPE() for C++. Include <varwatch.h>, not this. */
#ifndef LIBVARWATCH_TYPE_HPP
#define LIBVARWATCH_TYPE_HPP

#include <atomic>
#include <type_traits>

template <typename T, bool = std::is_enum<T>::value>
struct varwatch_type_of {
	static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8,
		      "varwatch takes an integer, enum, bool, float or double");
	static constexpr int value = std::is_floating_point<T>::value ?
		(sizeof(T) == 4 ? VARWATCH_F32 : VARWATCH_F64) :
		VARWATCH_INTEGER_TYPE(sizeof(T), std::is_signed<T>::value);
};

template <typename T>
struct varwatch_type_of<T, true> : varwatch_type_of<typename std::underlying_type<T>::type> {};

template <typename T>
struct varwatch_type_of<std::atomic<T>, false> : varwatch_type_of<T> {};

#define VARWATCH_TYPE(variable) \
	(+varwatch_type_of<typename std::decay<decltype(variable)>::type>::value)

#endif
