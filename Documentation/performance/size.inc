.. Written by tools/bench/run --publish.

.. csv-table:: Kernel size, in bytes
   :header-rows: 1

   "","Measured","Target",""
   "Text, CONFIG_VARWATCH alone","38,072","at most 24,576","MISSED"
   "Text, with everything","49,503","at most 40,960","MISSED"
   "Constants, with everything","2,835","",""
   "Memory when unused, with everything","6,906","at most 16,384","met"
   "Memory for a watch","247","at most 256","met"
   "The same, if it is alone on its page","349","",""
   "The same, with 64 samples of history","4,558","",""
