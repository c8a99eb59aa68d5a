# The block design `system`: the accelerator, and the ports of the processing system that it uses.
#
#     ps -> interconnect -> irdc/s_axi      each of irdc's masters -> interconnect -> ps (an HP port)
#
# Each interconnect is one to one, so it holds only a protocol converter.

proc add_ip {ip name} {
  set versions [get_ipdefs -all xilinx.com:ip:$ip:* -filter {design_tool_contexts =~ *IPI*}]
  create_bd_cell -type ip -vlnv [lindex [lsort -dictionary $versions] end] $name
}

proc configure {cell settings} {
  foreach {name value} $settings {lappend properties CONFIG.$name $value}
  set_property -dict $properties [get_bd_cells $cell]
}

proc connect {from args} {
  foreach to $args {connect_bd_net [get_bd_pins $from] [get_bd_pins $to]}
}

proc connect_bus {from to} {
  connect_bd_intf_net [get_bd_intf_pins $from] [get_bd_intf_pins $to]
}

# PYNQ sets up the processing system when it boots, and the driver sets the clock, so the board's
# preset is welcome but not needed.
set preset [lindex [get_board_parts -quiet -latest_file_version $board_part:*] end]
if {$preset ne ""} {set_property board_part $preset [current_project]}

create_bd_design system

# For each master: its name, and the name, clock pin and DDR segment of the port that it gets.
set links {}

if {$family eq "xc7"} {
  add_ip processing_system7 ps
  set automation {make_external "FIXED_IO, DDR" Master "Disable" Slave "Disable"}
  if {$preset ne ""} {lappend automation apply_board_preset 1}
  apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 -config $automation \
      [get_bd_cells ps]
  set settings [list PCW_USE_M_AXI_GP0 1 PCW_FPGA0_PERIPHERAL_FREQMHZ $aim_mhz]
  foreach {master width port} $masters {
    lappend settings PCW_USE_S_AXI_$port 1 PCW_S_AXI_${port}_DATA_WIDTH $width
    lappend links $master S_AXI_$port S_AXI_${port}_ACLK S_AXI_$port/${port}_DDR_LOWOCM
  }
  array set ps {
    clock FCLK_CLK0   reset FCLK_RESET0_N
    master M_AXI_GP0  master_clock M_AXI_GP0_ACLK  registers 0x40000000
  }
} else {
  add_ip zynq_ultra_ps_e ps
  if {$preset ne ""} {
    apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e -config {apply_board_preset 1} \
        [get_bd_cells ps]
  }
  set settings [list \
      PSU__USE__M_AXI_GP0 1 \
      PSU__USE__M_AXI_GP1 0 \
      PSU__USE__M_AXI_GP2 0 \
      PSU__MAXIGP0__DATA_WIDTH 32 \
      PSU__OVERRIDE__BASIC_CLOCK 0 \
      PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL \
      PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $aim_mhz]
  foreach {master width port} $masters {
    set number [lsearch {HPC0 HPC1 HP0 HP1 HP2 HP3} $port]
    lappend settings PSU__USE__S_AXI_GP$number 1 PSU__SAXIGP${number}__DATA_WIDTH $width
    lappend links $master S_AXI_${port}_FPD saxi[string tolower $port]_fpd_aclk \
        SAXIGP$number/${port}_DDR_LOW
  }
  array set ps {
    clock pl_clk0          reset pl_resetn0
    master M_AXI_HPM0_FPD  master_clock maxihpm0_fpd_aclk  registers 0xA0000000
  }
}
configure ps $settings

create_bd_cell -type module -reference irdc_wrapper irdc
add_ip proc_sys_reset reset
connect ps/$ps(clock) ps/$ps(master_clock) reset/slowest_sync_clk irdc/clk_i
connect ps/$ps(reset) reset/ext_reset_in
connect reset/peripheral_aresetn irdc/rst_ni

proc interconnect {name from to} {
  add_ip axi_interconnect $name
  configure $name {NUM_SI 1 NUM_MI 1}
  connect_bus $from $name/S00_AXI
  connect_bus $name/M00_AXI $to
  connect ps/$::ps(clock) $name/ACLK $name/S00_ACLK $name/M00_ACLK
  connect reset/interconnect_aresetn $name/ARESETN
  connect reset/peripheral_aresetn $name/S00_ARESETN $name/M00_ARESETN
}

interconnect control ps/$ps(master) irdc/s_axi
assign_bd_address -offset $ps(registers) -range 0x1000 \
    -target_address_space [get_bd_addr_spaces ps/Data] [get_bd_addr_segs irdc/s_axi/*]

foreach {master port port_clock ddr} $links {
  interconnect ${master}_link irdc/$master ps/$port
  connect ps/$ps(clock) ps/$port_clock
  assign_bd_address \
      -target_address_space [get_bd_addr_spaces irdc/$master] [get_bd_addr_segs ps/$ddr]
}

validate_bd_design
save_bd_design
