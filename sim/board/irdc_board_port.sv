// One port of the board's memory, as a Zynq HP port shows it: eight bursts at a time each way, in
// order. A write lands only as it is answered, the latest that AXI allows.
`default_nettype none

module irdc_board_port
  import irdc_board_pkg::*;
#(
    parameter int unsigned BITS = 64,  // in a beat
    localparam int BYTES = BITS / 8
) (
    input  wire              clk_i,
    input  wire              rst_ni,
    input  wire  [31:0]      latency_i,    // cycles before a burst is answered
    input  wire  [7:0]       stall_i,      // the percentage of cycles in which each channel waits
    input  wire  [1:0]       read_resp_i,  // the response to give: 2 and 3 are errors
    input  wire  [1:0]       write_resp_i,
    input  wire  [31:0]      awaddr, araddr,
    input  wire  [7:0]       awlen, arlen,
    input  wire  [2:0]       awsize, arsize,
    input  wire  [1:0]       awburst, arburst,
    input  wire  [BITS-1:0]  wdata,
    input  wire  [BYTES-1:0] wstrb,
    input  wire              awvalid, arvalid, wvalid, wlast, bready, rready,
    output logic             awready, arready, wready, bvalid, rvalid, rlast,
    output logic [1:0]       bresp, rresp,
    output logic [BITS-1:0]  rdata
);
  typedef struct packed {
    int     address;
    int     beats;
    longint cycle;
  } burst_t;

  typedef struct packed {
    logic [BITS-1:0]  data;
    logic [BYTES-1:0] strobes;
    logic             last;
    longint           cycle;
  } beat_t;

  localparam longint UNBOOKED = -1;
  localparam int READ = 0, WRITE = 1;

  burst_t reads[$], writes[$];
  beat_t received[$];
  logic [BITS-1:0] loaded[16];
  int sent = 0, to_send = 0;  // beats of the burst in `loaded`
  longint cycle = 0, read_due = UNBOOKED, write_due = 0;
  real port_free[2] = '{0, 0};  // the cycle from which each direction is not booked

  function automatic bit moves();
    if (stall_i == 0) return 1;
    return $urandom_range(99) >= stall_i;
  endfunction

  // Book the port and the memory for a beat, and return the cycle in which it may move. A booking
  // can reach one cycle back, so that rates need not be whole cycles. Other idle time is lost.
  function automatic longint book(int direction);
    real own = later(port_free[direction], cycle - 1), shared = later(memory_free, cycle - 1);
    port_free[direction] = own + BYTES * port_cycles_per_byte;
    memory_free = shared + BYTES * total_cycles_per_byte;
    return longint'($ceil(later(own, shared)));
  endfunction

  function automatic burst_t accept(int address, int beats, logic [2:0] size, logic [1:0] kind);
    if (beats > 16 || 1 << size != BYTES || kind != 1 || address % BYTES != 0 ||
        address[11:0] + beats * BYTES > 4096)
      $fatal(1, "an illegal burst of %0d beats at %h", beats, address);
    return '{address, beats, cycle};
  endfunction

  function automatic void load(burst_t burst, output logic [BITS-1:0] words[16]);
    logic [BITS-1:0] word;
    seek(burst.address, burst.beats * BYTES);
    for (int beat = 0; beat < burst.beats; beat++) begin
      void'($fread(word, memory));
      words[beat] = {<<8{word}};
    end
  endfunction

  function automatic void store(burst_t burst);
    logic [BITS-1:0] words[16];
    bit whole = 1;
    for (int beat = 0; beat < burst.beats; beat++) whole &= &received[beat].strobes;
    if (!whole) load(burst, words);
    seek(burst.address, burst.beats * BYTES);
    for (int index = 0; index < burst.beats; index++) begin
      automatic beat_t beat = received.pop_front();
      if (beat.last != (index + 1 == burst.beats)) $fatal(1, "WLAST is on the wrong beat");
      if (!whole) begin
        for (int k = 0; k < BYTES; k++) begin
          if (!beat.strobes[k]) beat.data[8*k+:8] = words[index][8*k+:8];
        end
      end
      if (write_resp_i == 0) $fwrite(memory, "%u", beat.data);
    end
    $fflush(memory);
  endfunction

  always @(posedge clk_i) begin
    cycle++;
    if (!rst_ni) begin
      reads.delete();
      writes.delete();
      received.delete();
      {sent, to_send} = '0;
      {awready, arready, wready, bvalid, rvalid} <= '0;
    end else begin
      if (arvalid && arready) reads.push_back(accept(araddr, arlen + 1, arsize, arburst));
      if (awvalid && awready) writes.push_back(accept(awaddr, awlen + 1, awsize, awburst));
      if (wvalid && wready) begin
        received.push_back(beat_t'{wdata, wstrb, wlast, cycle});
        write_due = book(WRITE);
      end

      if (!rvalid || rready) begin
        rvalid <= 1'b0;
        if (sent == to_send && reads.size() != 0) begin
          if (cycle - reads[0].cycle >= latency_i) begin
            {sent, to_send} = {32'd0, reads[0].beats};
            load(reads.pop_front(), loaded);
          end
        end
        if (sent != to_send) begin
          if (read_due == UNBOOKED) read_due = book(READ);
          if (cycle >= read_due && moves()) begin
            rdata <= read_resp_i == 0 ? loaded[sent] : '0;
            sent++;
            {rvalid, rlast, rresp} <= {1'b1, sent == to_send, read_resp_i};
            read_due = UNBOOKED;
          end
        end
      end

      if (!bvalid || bready) begin
        bvalid <= 1'b0;
        if (writes.size() != 0) begin
          if (received.size() >= writes[0].beats) begin
            if (cycle - received[writes[0].beats-1].cycle >= latency_i && moves()) begin
              store(writes.pop_front());
              {bvalid, bresp} <= {1'b1, write_resp_i};
            end
          end
        end
      end

      arready <= reads.size() < 8 && moves();
      awready <= writes.size() < 8 && moves();
      wready  <= received.size() < 128 && cycle >= write_due && moves();
    end
  end

  irdc_handshake #(.WIDTH(40)) u_ar (
      .*, .data_i({araddr, arlen}), .valid_i(arvalid), .ready_i(arready)
  );
  irdc_handshake #(.WIDTH(40)) u_aw (
      .*, .data_i({awaddr, awlen}), .valid_i(awvalid), .ready_i(awready)
  );
  irdc_handshake #(.WIDTH(BITS + BYTES + 1)) u_w (
      .*, .data_i({wdata, wstrb, wlast}), .valid_i(wvalid), .ready_i(wready)
  );
endmodule

`default_nettype wire
