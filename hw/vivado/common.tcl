# What build.tcl and package_ip.tcl start with: the settings, the checks, and the list of sources.
# Vivado's older releases embed Tcl 8.5.

set bundle [file dirname $here]
set rtl [file join $bundle rtl]

source [file join $here settings.tcl]

proc fail {message} {
  puts "ERROR: $message"
  exit 1
}

proc existing {path} {
  if {![file isfile $path]} {fail "$path is missing; build the bundle again"}
  return $path
}

proc contents {path} {
  set channel [open [existing $path] rb]
  set text [read $channel]
  close $channel
  return $text
}

proc save {path text} {
  set channel [open $path.partial wb]
  puts -nonewline $channel $text
  close $channel
  file rename -force $path.partial $path
}

regexp {\d+\.\d+} [version -short] release
if {$release < 2020.2} {fail "this is Vivado $release, and irdc needs 2020.2 or later"}
if {$release < 2022.1 || $release > 2025.2} {
  puts "NOTE: this is Vivado $release, and the script was written for 2022.1 to 2025.2"
}
if {[get_parts -quiet $part] eq ""} {
  fail "this Vivado has no $part; add its device family with Vivado's installer"
}

set files [list [file join $here irdc_wrapper.v]]
foreach name [concat [regexp -all -inline {\S+} [contents [file join $rtl sources.f]]] $memories] {
  lappend files [existing [file join $rtl $name]]
}
