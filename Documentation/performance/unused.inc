.. Written by tools/bench/run --publish.

.. csv-table:: Built in but unused, in instructions
   :header-rows: 1

   "","Option off","Option on","Difference","Target",""
   "fork","101,370","101,522","0.15%","at most 0.5%","met"
   "exec","337,472","337,932","0.14%","at most 0.5%","met"
   "exit and wait","105,555","105,610","0.05%","at most 0.5%","met"
   "A thread's start and exit","37,771","38,833","2.81%","at most 0.5%","MISSED"
   "Page fault","990","999","0.91%","at most 0.5%","MISSED"
   "Context switch","1,163","1,163","0.00%","at most 0.5%","met"
   "ps -eL, 10,000 threads","1,528,328,000","1,537,098,000","0.57%","at most 10%","met"
   "Timer interrupts in an idle minute","14","11","-3","",""
   "Context switches in an idle minute","4","7","3","",""
