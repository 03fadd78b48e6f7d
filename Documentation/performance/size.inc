.. Written by tools/bench/run --publish.

.. csv-table:: Size, in bytes
   :header-rows: 1

   "","Measured","Target",""
   "Kernel text, with all that is optional turned off","45,339","at most 28,672","MISSED"
   "Kernel text, with everything","104,004","at most 73,728","MISSED"
   "Kernel memory when unused, with everything","14,433","at most 16,384","met"
   "Constants, with everything","4,157","",""
   "Memory for a watch","240","at most 256","met"
   "The same, if it is alone on its page","345","",""
   "A 32-bit threshold with the default history","606","at most 640","met"
   "A heartbeat with the default history","2,798","",""
