.. Written by tools/bench/run --publish.

.. csv-table:: Kernel size, in bytes
   :header-rows: 1

   "","Measured","Target",""
   "Text, CONFIG_VARWATCH alone","60,700","at most 24,576","MISSED"
   "Text, with everything","89,454","at most 40,960","MISSED"
   "Constants, with everything","3,903","",""
   "Memory when unused, with everything","12,309","at most 16,384","met"
   "Memory for a watch","247","at most 256","met"
   "The same, if it is alone on its page","349","",""
   "The same, with 64 samples of history","4,558","",""
