.. Written by tools/bench/run --publish.

.. csv-table:: The timeline, beside ftrace
   :header-rows: 1

   "","Measured","Target",""
   "Instructions for a wake-up and a switch, with neither","3,435","",""
   "Added by ftrace","1,586","",""
   "Added by the timeline","201","",""
   "The same, between threads of targets","302","",""
   "The timeline against ftrace","0.13 ×","at most 0.33 ×","met"
   "The same, between threads of targets","0.19 ×","at most 0.33 ×","met"
   "Switches in 256 KiB of ftrace's ring","2,415","",""
   "And of the timeline's","8,188","",""
   "The timeline against ftrace","3.39 ×","at least 3.00 ×","met"
   "Interrupts off while the rings are read","2,267","at most 15,000","met"
