# The accelerator's clock. A bitstream does not depend on it, so it is chosen after routing.
#
# $clocks lists what the board's PLL can make, fastest first, as megahertz and two divisors. Vivado's
# own model of that PLL is wrong without the board's files, so nothing here relies on it.

# Time the open design at this clock. The Zynq-7000's constraints give it 3% of jitter.
proc constrain {mhz} {
  set name [dict get {xc7 clk_fpga_0 xcup clk_pl_0} $::family]
  set period [expr {1000.0 / $mhz}]
  set pins [get_property SOURCE_PINS [get_clocks $name]]
  create_clock -name $name -period [format %.3f $period] [get_pins $pins]
  if {$::family eq "xc7"} {set_input_jitter $name [format %.3f [expr {0.03 * $period}]]}
}

# The fastest of $clocks at which the routed design passes every check. $report is left as the proof.
proc prove_clock {report} {
  set least_period 0
  foreach clock $::clocks {
    set mhz [lindex $clock 0]
    if {1000.0 / $mhz < $least_period - 0.001} continue
    constrain $mhz
    report_timing_summary -max_paths 10 -file $report
    set timing [contents $report]
    if {[string match "*All user specified timing constraints are met*" $timing]} {return $clock}

    if {![regexp {WNS\(ns\)[^\n]*\n[- \r]+\n +(\S+) +\S+ +\S+ +\S+ +(\S+)} $timing -> setup hold]} {
      fail "$report has no timing summary"
    }
    if {$hold < 0} {fail "hold timing fails by [expr {-$hold}] ns, at any clock (see $report)"}
    set least_period [expr {1000.0 / $mhz - $setup}]
  }
  fail "timing is not met even at $mhz MHz (see $report)"
}

# PYNQ sets the divisors that the hand-off file names, as it loads the bitstream.
proc with_divisors {handoff clock} {
  set stem [dict get {xc7 PCW_FCLK0_PERIPHERAL_DIVISOR xcup PSU__CRL_APB__PL0_REF_CTRL__DIVISOR} \
      $::family]
  foreach index {0 1} divisor [lrange $clock 1 2] {
    regsub -all "(NAME=\"$stem$index\" VALUE=\")\\d+" $handoff "\\1$divisor" handoff
  }
  return $handoff
}

# The driver then sets the clock that bundle.json names, and checks it.
proc with_clock {manifest clock} {
  regsub {"clock_mhz": *[0-9.]+} $manifest "\"clock_mhz\": [lindex $clock 0]"
}
