# Stands in for `vivado -mode batch -source SCRIPT`, under tclsh. It records each command in
# calls.tsv and leaves the files that Vivado would. The environment says how the build goes.

# The options that UG835 gives these commands, as far as they are used.
set options {
  add_files {-norecurse}
  apply_bd_automation {-rule -config}
  assign_bd_address {-offset -range -target_address_space}
  connect_bd_intf_net {}
  connect_bd_net {}
  create_bd_cell {-type -vlnv -reference}
  create_bd_design {}
  create_clock {-name -period}
  create_project {-force -part}
  generate_target {}
  ipx::check_integrity {}
  ipx::create_xgui_files {}
  ipx::package_project {-force -import_files -root_dir -vendor -library -taxonomy}
  ipx::save_core {}
  ipx::update_checksums {}
  make_wrapper {-files -top}
  opt_design {}
  phys_opt_design {-directive}
  place_design {-directive -unplace}
  report_power {-file}
  report_timing_summary {-max_paths -file}
  report_utilization {-file}
  route_design {-directive -unroute}
  save_bd_design {}
  set_input_jitter {}
  set_msg_config {-id -new_severity}
  set_param {}
  set_property {-dict}
  synth_design {-top -part}
  update_compile_order {-fileset}
  validate_bd_design {}
  write_bitstream {-force}
  write_checkpoint {-force}
}
set calls [open calls.tsv w]
fconfigure $calls -encoding utf-8

proc unknown {name args} {
  foreach option [lsearch -all -inline $args -*] {
    if {$option ni [dict get $::options $name]} {error "$name has no $option"}
  }
  dict get $::options $name
  puts $::calls [join [concat $name $args] \t]
  if {[info procs do_$name] ne ""} {do_$name {*}$args}
}

foreach name {
  get_bd_addr_segs get_bd_addr_spaces get_bd_cells get_bd_intf_pins get_bd_pins get_clocks get_files
  get_pins
} {
  proc $name {pattern} {return $pattern}
}
proc current_project {} {return project}
proc current_fileset {} {return sources_1}
proc get_ipdefs {_ pattern args} {list [string map {* 1.10} $pattern] [string map {* 1.7} $pattern]}
proc get_board_parts {args} {lsearch -all -inline $::env(BOARD_PARTS) [lindex $args end]}
proc get_property {name clock} {return $name:$clock}
proc get_parts {_ part} {lsearch -all -inline [list $part] $::env(PARTS)}
proc version {_} {return $::env(VERSION)}
namespace eval ipx {proc current_core {} {return core}}
proc get_msg_config {args} {return $::env(UNREAD_MEMORIES)}

proc touch {path} {
  file mkdir [file dirname $path]
  close [open $path w]
  return $path
}

proc do_create_project {args} {
  set ::folder [lindex $args end]
  file delete -force $::folder
  file mkdir $::folder
}
proc do_add_files {_ files} {
  foreach path $files {
    if {![file isfile $path]} {error "no file $path"}
    puts $::calls added\t[file tail $path]
  }
}
proc do_generate_target {args} {
  set path $::folder/irdc.$::env(GENERATED)/sources_1/bd/system/hw_handoff/system.hwh
  file copy -force $::env(HANDOFF) [touch $path]
}
proc do_make_wrapper {args} {touch $::folder/system_wrapper.v}
proc do_synth_design {args} {puts "Command: synth_design $args"}
proc do_report_utilization {args} {file copy -force $::env(UTILIZATION) [lindex $args end]}
proc do_report_power {args} {file copy -force $::env(POWER) [lindex $args end]}
proc do_create_clock {_ name _ period pins} {set ::period $period}
proc do_route_design {option args} {
  if {$option eq "-directive" && $::period < $::env(ROUTES_FROM_NS)} {
    puts "ERROR: \[Route 35-2\] Design is not legally routed."
    error "'route_design' failed due to earlier errors."
  }
}

# A given report, or one for a design whose longest path takes PATH_NS and a little jitter.
proc do_report_timing_summary {args} {
  if {$::env(TIMING) ne ""} {return [file copy -force $::env(TIMING) [lindex $args end]]}
  set setup [expr {0.985 * $::period - $::env(PATH_NS)}]
  set hold $::env(HOLD_NS)
  set report [open [lindex $args end] w]
  puts $report "  WNS(ns)  TNS(ns)  F  T  WHS(ns)  THS(ns)  F  T  WPWS(ns)  TPWS(ns)  F  T"
  puts $report "  -------  -------  -  -  -------  -------  -  -  --------  --------  -  -"
  puts $report [format "  %.3f  0.000  0  9  %.3f  0.000  0  9  1.250  0.000  0  4" $setup $hold]
  if {$setup >= 0 && $hold >= 0} {puts $report "All user specified timing constraints are met."}
  close $report
}
proc do_write_bitstream {_ path} {
  set bitstream [open $path w]
  puts $bitstream [clock microseconds]
  close $bitstream
}

lassign $argv mode batch source script
if {"$mode $batch $source" ne "-mode batch -source"} {error "bad arguments: $argv"}
source $script
