.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each sweep of a mix of conditions, with the default history
   :header-rows: 1

   "Sampler","8 conditions","32 conditions","256 conditions"
   "varwatch","1,569","2,681","14,732"
   "BPF program","2,466 (1.57 ×)","6,318 (2.36 ×)","41,713 (2.83 ×)"
   "Polling thread","5,056 (3.22 ×)","5,811 (2.17 ×)","12,974 (0.88 ×)"
