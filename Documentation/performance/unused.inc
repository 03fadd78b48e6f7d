.. Written by tools/bench/run --publish.

.. csv-table:: Built in but unused, in instructions
   :header-rows: 1

   "","Option off","Option on","Difference","Target",""
   "fork","94,360","94,518","0.17%","at most 0.5%","met"
   "exec","361,495","361,536","0.01%","at most 0.5%","met"
   "exit and wait","114,520","114,562","0.04%","at most 0.5%","met"
   "A thread's start and exit","38,011","38,752","1.95%","at most 0.5%","MISSED"
   "Page fault","990","986","-0.40%","at most 0.5%","met"
   "Context switch","1,163","1,163","0.00%","at most 0.5%","met"
   "ps -eL, 10,000 threads","1,528,328,000","1,537,098,000","0.57%","at most 10%","met"
   "Timer interrupts in an idle minute","21","15","-6","",""
   "Context switches in an idle minute","9","7","-2","",""
