.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each sweep of thresholds without history
   :header-rows: 1

   "Sampler","1 variable","32 variables","4,096 variables"
   "Empty hrtimer (the floor)","814","814","814"
   "perf's timer, taking no sample","964","964","964"
   "varwatch","905","1,048","25,077"
   "BPF program (libbpf)","1,203 (1.33 ×)","4,204 (4.01 ×)","399,563 (15.9 ×)"
   "bpftrace","1,256 (1.39 ×)","4,247 (4.05 ×)","406,923 (16.2 ×)"
   "Polling thread","4,693 (5.19 ×)","4,873 (4.65 ×)","29,274 (1.17 ×)"
   "process_vm_readv, one iovec","6,994 (7.73 ×)","7,281 (6.95 ×)","50,850 (2.03 ×)"
   "process_vm_readv, an iovec each","7,055 (7.80 ×)","51,050 (48.7 ×)","5,802,121 (231.4 ×), at 167 Hz"
