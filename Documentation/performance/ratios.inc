.. Written by tools/bench/run --publish.

.. csv-table:: Sampling against its targets
   :header-rows: 1

   "","Measured","Target",""
   "1 variable, against the floor","1.11 ×","at most 1.10 ×","MISSED"
   "32 variables, against the floor","1.29 ×","at most 1.38 ×","met"
   "4,096 variables, against the polling thread","0.86 ×","at most 0.90 ×","met"
   "The same, both with the default history","1.44 ×","at most 1.00 ×","MISSED"
   "4,096 variables, against bpftrace","0.062 ×","at most 0.100 ×","met"
   "Sweeping 40,960 watches, against 4,096","9.90 ×","at most 11.0 ×","met"
   "Adding 40,960 watches, against 4,096","10.1 ×","at most 11.0 ×","met"
   "Removing 40,960 watches, against 4,096","10.2 ×","at most 11.0 ×","met"
   "Instructions to add a watch","5,851","",""
   "Instructions to remove one","2,329","",""
