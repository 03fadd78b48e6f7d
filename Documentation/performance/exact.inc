.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each store that does not fire
   :header-rows: 1

   "","Measured","Target",""
   "Exact mode","808","",""
   "gdb's conditional watchpoint","182,268","",""
   "gdb against exact mode","225.7 ×","at least 100.0 ×","met"
