.. Written by tools/bench/run --publish.

.. csv-table:: Requests that redis-server answers in 1,000 million instructions
   :header-rows: 1

   "","Requests","Loss","Target",""
   "Unwatched","31,646","0.00%","",""
   "Unwatched again, to show the noise","31,712","-0.21%","",""
   "32 watches","31,679","-0.11%","at most 0.3%","met"
   "The same with bpftrace","31,646","0.00%","",""
   "32 watches and ``--before 1s``","31,348","0.94%","at most 2%","met"
   "The same with bpftrace and ftrace","31,217","1.35%","",""
