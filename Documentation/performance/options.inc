.. Written by tools/bench/run --publish.

.. csv-table:: Kernel text in the files of each option, in bytes
   :header-rows: 1

   "Option","Text"
   "``CONFIG_VARWATCH_CAUSES``","1,894"
   "``CONFIG_VARWATCH_CRASHES``","2,249"
   "``CONFIG_VARWATCH_EXACT``","4,785"
   "``CONFIG_VARWATCH_HISTORY``","2,449"
   "``CONFIG_VARWATCH_POINTERS``","1,625"
   "``CONFIG_VARWATCH_PROCESSES``","1,716"
   "``CONFIG_VARWATCH_PROGRAMS``","9,245"
   "``CONFIG_VARWATCH_STACK``","10,419"
   "``CONFIG_VARWATCH_TEXT``","5,411"
   "``CONFIG_VARWATCH_THREADS``","1,011"
   "``CONFIG_VARWATCH_TIMELINE``","9,198"
   "``CONFIG_VARWATCH_USER_STACKS``","1,727"
