<?xml version="1.0" encoding="utf-8"?>
<ComputeSanitizerOutput>
  <!-- initcheck does not see cuBLAS write the partial sums of a Half product to its own workspace, and so reports the
       kernel that adds them up. A bare cublasGemmEx of filled matrices gives the same report, and none once its
       workspace has been zeroed. -->
  <record>
    <kind>Initcheck</kind>
    <what>
      <text>Uninitialized __global__ memory read of size 4 bytes</text>
      <size>4</size>
    </what>
    <where>
      <func>.*splitKreduce_kernel.*</func>
    </where>
  </record>
</ComputeSanitizerOutput>
