// SPDX-License-Identifier: GPL-2.0
/* Who may use pstore. selftests/field/host-reset.sh tests what it keeps. */
#include "calls.h"

TEST(only_the_administrator_may_fill_pstore)
{
	const bool offered = try_call(VARWATCH_FEATURES, 0, 0, NULL) & VARWATCH_HAS_PERSIST;
	struct varwatch_persist keys = { { 1, 2 }, { 3, 4 } };
	struct session *roots = open_session();

	if (access("/dev/pmsg0", F_OK))
		CHECK_ERRNO(try_struct(VARWATCH_PERSIST, &keys, roots),
			    offered ? ENODEV : EOPNOTSUPP);
	become(test_user(0));
	CHECK_ERRNO(try_struct(VARWATCH_PERSIST, &keys, roots), offered ? EPERM : EOPNOTSUPP);
	CHECK_ERRNO(try_struct(VARWATCH_PERSIST, &keys, open_session()),
		    offered ? EPERM : EOPNOTSUPP);
}
