.. Written by tools/bench/run --publish.

.. csv-table:: Longest stretch with interrupts off, in instructions
   :header-rows: 1

   "","Measured","Target",""
   "No watch: the kernel's own tick","3,358","",""
   "4,096 watches","12,313","at most 15,000","met"
   "40,960 watches","12,320","at most 15,000","met"
   "4,096 watches with history","13,452","at most 15,000","met"
   "256 watches of two variables","10,548","at most 15,000","met"
   "256 watches of a rate","10,376","at most 15,000","met"
   "4,096 watches at 256 intervals","11,930","at most 15,000","met"
   "Snapshots of 16 threads","4,157","",""
   "Snapshots of 256 threads","6,286","",""
