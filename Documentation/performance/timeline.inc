.. Written by tools/bench/run --publish.
