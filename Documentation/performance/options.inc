.. Written by tools/bench/run --publish.

.. csv-table:: Kernel text in the files of each option, in bytes
   :header-rows: 1

   "Option","Text"
