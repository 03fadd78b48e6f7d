.. Written by tools/bench/run --publish.

.. csv-table:: Instructions for each further condition, with the default history
   :header-rows: 1

   "Condition","varwatch","BPF program","Polling thread","Target",""
   "``depth > 150``","7","100","4","",""
   "``beat unchanged for 1s``","33","105","7","at most 35","met"
   "``head - tail > 150``","43","194","6","at most 50","met"
   "``used > limit``","46","191","5","at most 50","met"
   "``drops increased by 20000 within 1s``","42","114","10","at most 50","met"
   "``depth > 150 && used > 0 || errors > 150``","131","302","10","at most half of BPF's","met"
   "``*backlog > 150``","79","171","6","at most half of BPF's","met"
