.. Written by tools/bench/run --publish.

.. csv-table:: Longest stretch with interrupts off, in instructions
   :header-rows: 1

   "","Measured","Target",""
   "No watch: the kernel's own tick","3,340","",""
   "4,096 watches","12,399","at most 15,000","met"
   "40,960 watches","12,413","at most 15,000","met"
   "4,096 watches with history","13,527","at most 15,000","met"
   "256 watches of two variables","14,295","at most 15,000","met"
   "256 watches of a rate","10,765","at most 15,000","met"
   "4,096 watches at 256 intervals","10,868","at most 15,000","met"
   "Snapshots of 16 threads","4,333","",""
   "Snapshots of 256 threads","4,338","",""
