.. Written by tools/bench/run --publish.

.. csv-table:: Built in but unused, in instructions
   :header-rows: 1

   "","Option off","Option on","Difference","Target",""
   "fork","94,594","94,745","0.16%","at most 0.5%","met"
   "exec","362,117","362,742","0.17%","at most 0.5%","met"
   "exit and wait","114,453","114,502","0.04%","at most 0.5%","met"
   "A thread's start and exit","37,771","38,845","2.84%","at most 0.5%","MISSED"
   "Page fault","990","999","0.91%","at most 0.5%","MISSED"
   "Context switch","1,163","1,163","0.00%","at most 0.5%","met"
   "ps -eL, 10,000 threads","1,528,328,000","1,537,098,000","0.57%","at most 10%","met"
   "Timer interrupts in an idle minute","21","15","-6","",""
   "Context switches in an idle minute","9","9","0","",""
