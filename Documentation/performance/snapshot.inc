.. Written by tools/bench/run --publish.

.. csv-table:: Instructions from the sample that fires
   :header-rows: 1

   "","16 threads","256 threads"
   "To the last kernel stack","72,797","1,135,671"
   "The same, with user stacks","101,152","1,657,793"
   "Until the monitor has read the record","153,117","1,725,626"
   "The same, with user stacks","297,986","3,704,920"
   "Reading the stacks from /proc","536,410","8,581,500"
   "That, against the first row (target: at least 5 ×)","7.37 ×, met","7.56 ×, met"
