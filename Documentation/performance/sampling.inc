.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each sweep at 1 kHz, and their ratio to varwatch's
   :header-rows: 1

   "Sampler","1 variable","32 variables","4,096 variables"
   "Empty hrtimer (the floor)","814","814","814"
   "perf's timer, taking no sample","966","966","966"
   "varwatch","944","1,178","34,651"
   "varwatch, with history","950 (1.01 ×)","1,435 (1.22 ×)","57,327 (1.65 ×)"
   "BPF program (libbpf)","1,207 (1.28 ×)","4,220 (3.58 ×)","398,917 (11.5 ×)"
   "bpftrace","1,256 (1.33 ×)","4,247 (3.60 ×)","406,923 (11.7 ×)"
   "Polling thread","4,695 (4.97 ×)","4,884 (4.15 ×)","29,276 (0.84 ×)"
   "process_vm_readv, one iovec","6,994 (7.41 ×)","7,281 (6.18 ×)","50,850 (1.47 ×)"
   "process_vm_readv, an iovec each","7,055 (7.47 ×)","51,050 (43.3 ×)","5,802,121 (167.4 ×), at 167 Hz"
