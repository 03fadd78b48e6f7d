.. Written by tools/bench/run --publish.

.. csv-table:: Measured with
   :header-rows: 1

   "Linux","gcc","QEMU","bpftrace","gdb","Host"
   "6.12.122","12.2.0","7.2.22","0.17.0","13.1","AMD EPYC"
