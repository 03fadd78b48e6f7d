.. Written by tools/bench/run --publish.

.. csv-table:: Resolving a name in 100 MB of debug information, on the host
   :header-rows: 1

   "","varwatch resolve","gdb","Target",""
   "CPU seconds","0.08","1.05","at most gdb's","met"
   "Peak memory, MiB","102","225","at most gdb's","met"
