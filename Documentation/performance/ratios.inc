.. Written by tools/bench/run --publish.

.. csv-table:: Sampling against its targets
   :header-rows: 1

   "","Measured","Target",""
   "1 variable, against the floor","1.16 ×","at most 1.15 ×","MISSED"
   "32 variables, against the floor","1.45 ×","at most 1.50 ×","met"
   "4,096 variables, against the polling thread","1.18 ×","at most 1.00 ×","MISSED"
   "4,096 variables, against bpftrace","0.085 ×","at most 0.100 ×","met"
   "Instructions for each further variable","8.2","",""
   "The same with history, against without","1.67 ×","at most 2.00 ×","met"
   "Instructions to sample an expression of 2 comparisons","2,078","",""
   "And one of 8","6,248","",""
   "Sweeping 40,960 watches, against 4,096","9.84 ×","at most 11.0 ×","met"
   "Adding 40,960 watches, against 4,096","10.1 ×","at most 11.0 ×","met"
   "Removing 40,960 watches, against 4,096","10.2 ×","at most 11.0 ×","met"
   "Instructions to add a watch","3,813","",""
   "Instructions to remove one","1,540","",""
