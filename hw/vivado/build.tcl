# Builds the bundle's irdc.bit and irdc.hwh. In this folder, run
#
#     vivado -mode batch -source build.tcl
#
# It needs nothing but Vivado. It aims at a high clock, and records in bundle.json the fastest one
# that the routed design is proved to meet. A run that fails changes nothing outside project/.

set here [file dirname [file normalize [info script]]]
set project [file join $here project]
source [file join $here common.tcl]
source [file join $here clock.tcl]
if {![llength $masters]} {fail "this design takes video: run package_ip.tcl for your block design"}

proc implement {mhz} {
  constrain $mhz
  place_design -directive Explore
  phys_opt_design -directive Explore
  route_design -directive Explore
  phys_opt_design -directive Explore
}

create_project -force -part $part irdc $project
add_files -norecurse $files
update_compile_order -fileset sources_1

source [file join $here block_design.tcl]

# One global synthesis, in this process, so that the message rule below covers our RTL.
set design [get_files system.bd]
set_property synth_checkpoint_mode None $design
generate_target all $design
add_files -norecurse [list [make_wrapper -files $design -top]]
set_property top system_wrapper [current_fileset]
update_compile_order -fileset sources_1

# Synthesis refuses a memory of over a million bits unless it is told otherwise.
set_param synth.elaboration.rodinMoreOptions "rt::set_parameter var_size_limit 67108864"

# Vivado only warns of a memory file that it cannot read, and fills the memory with zeros.
set_msg_config -id {Synth 8-4445} -new_severity ERROR
synth_design -top system_wrapper -part $part
if {[get_msg_config -count -id {Synth 8-4445}] > 0} {fail "synthesis could not read a memory file"}
opt_design

# A tight clock can crowd a full chip until it cannot be routed. That must not cost the build.
if {[catch {implement $aim_mhz} problem]} {
  if {$aim_mhz <= $design_mhz} {fail $problem}
  puts "NOTE: the design could not be routed for $aim_mhz MHz; trying $design_mhz MHz"
  catch {route_design -unroute}
  catch {place_design -unplace}
  implement $design_mhz
}
write_checkpoint -force [file join $project routed.dcp]
report_utilization -file [file join $project utilization.rpt]

# Vivado would write a bitstream whatever the timing.
set clock [prove_clock [file join $project timing.rpt]]
report_power -file [file join $project power.rpt]
write_bitstream -force [file join $project irdc.bit]

set manifest [contents [file join $bundle bundle.json]]
if {![regexp "\"id\": *$id\\M" $manifest]} {
  fail "the bundle was rebuilt while Vivado ran; this bitstream stays in $project"
}
set handoff [glob -directory $project irdc.{gen,srcs}/sources_1/bd/system/hw_handoff/system.hwh]
save [file join $bundle irdc.hwh] [with_divisors [contents [lindex $handoff 0]] $clock]
save [file join $bundle bundle.json] [with_clock $manifest $clock]
foreach name {utilization.rpt timing.rpt power.rpt} {
  file copy -force [file join $project $name] [file join $here $name]
}
file rename -force [file join $project irdc.bit] [file join $bundle irdc.bit]
puts "Wrote [file join $bundle irdc.bit] and irdc.hwh, proved at [lindex $clock 0] MHz"
