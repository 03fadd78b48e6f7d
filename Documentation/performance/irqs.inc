.. Written by tools/bench/run --publish.

.. csv-table:: Longest stretch with interrupts off, in instructions
   :header-rows: 1

   "","Measured","Target",""
   "No watch: the kernel's own tick","3,340","",""
   "4,096 watches","11,819","at most 15,000","met"
   "40,960 watches","12,260","at most 15,000","met"
   "4,096 watches with history","12,674","at most 15,000","met"
   "1,024 watches of the mix","12,447","at most 15,000","met"
   "256 rates of floats","14,603","at most 15,000","met"
   "32 expressions of the greatest length","28,222","at most 15,000","MISSED"
   "4,096 watches at 256 intervals","8,389","at most 15,000","met"
   "Snapshots of 16 threads","4,322","",""
   "Snapshots of 256 threads","4,342","",""
