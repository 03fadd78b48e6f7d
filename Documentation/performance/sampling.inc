.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each sweep at 1 kHz, and their ratio to varwatch's
   :header-rows: 1

   "Sampler","1 variable","32 variables","4,096 variables"
   "Empty hrtimer (the floor)","814","814","814"
   "perf's timer, taking no sample","969","969","969"
   "varwatch","898","1,127","34,351"
   "varwatch, with history","909 (1.01 ×)","1,358 (1.21 ×)","56,896 (1.66 ×)"
   "BPF program (libbpf)","1,207 (1.34 ×)","4,220 (3.74 ×)","398,917 (11.6 ×)"
   "bpftrace","1,256 (1.40 ×)","4,247 (3.77 ×)","406,923 (11.8 ×)"
   "Polling thread","4,695 (5.23 ×)","4,884 (4.33 ×)","29,276 (0.85 ×)"
   "process_vm_readv, one iovec","6,994 (7.79 ×)","7,281 (6.46 ×)","50,850 (1.48 ×)"
   "process_vm_readv, an iovec each","7,055 (7.86 ×)","51,050 (45.3 ×)","5,802,121 (168.9 ×), at 167 Hz"
