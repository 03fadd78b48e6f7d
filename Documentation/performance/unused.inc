.. Written by tools/bench/run --publish.

.. csv-table:: Built in but unused, in instructions
   :header-rows: 1

   "","Option off","Option on","Difference","Target",""
   "fork","not measured","94,520","not measured","at most 0.5%","not measured"
   "exec","not measured","361,632","not measured","at most 0.5%","not measured"
   "exit and wait","not measured","114,562","not measured","at most 0.5%","not measured"
   "A thread's start and exit","not measured","38,999","not measured","at most 0.5%","not measured"
   "Page fault","not measured","986","not measured","at most 0.5%","not measured"
   "Context switch","not measured","1,163","not measured","at most 0.5%","not measured"
   "ps -eL, 10,000 threads","not measured","1,536,788,000","not measured","at most 10%","not measured"
   "Timer interrupts in an idle minute","not measured","21","not measured","",""
   "Context switches in an idle minute","not measured","9","not measured","",""
