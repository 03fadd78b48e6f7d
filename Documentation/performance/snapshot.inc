.. Written by tools/bench/run --publish.

.. csv-table:: Instructions from the sample that fires
   :header-rows: 1

   "","16 threads","256 threads"
   "To the last kernel stack","81,300","1,269,646"
   "The same, with user stacks","144,358","2,429,676"
   "Until the monitor has read the record","168,936","1,875,135"
   "The same, with user stacks","351,672","4,501,932"
   "That, for 16 threads (target: at most 200,000)","MISSED",""
   "Reading the stacks from /proc","540,462","8,859,873"
   "That, against the first row (target: at least 5 ×)","6.65 ×, met","6.98 ×, met"
