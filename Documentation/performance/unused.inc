.. Written by tools/bench/run --publish.

.. csv-table:: Built in but unused, in instructions
   :header-rows: 1

   "","Option off","Option on","Difference","Target",""
   "fork","not measured","not measured","not measured","at most 0.5%","not measured"
   "exec","not measured","not measured","not measured","at most 0.5%","not measured"
   "exit and wait","not measured","not measured","not measured","at most 0.5%","not measured"
   "A thread's start and exit","not measured","not measured","not measured","at most 0.5%","not measured"
   "Page fault","not measured","not measured","not measured","at most 0.5%","not measured"
   "Context switch","not measured","not measured","not measured","at most 0.5%","not measured"
   "ps -eL, 10,000 threads","not measured","not measured","not measured","at most 10%","not measured"
   "Timer interrupts in an idle minute","not measured","not measured","not measured","",""
   "Context switches in an idle minute","not measured","not measured","not measured","",""
