# The viewer. Its answers and its page also go into `everycall export --format=html`. The server is
# an executable of its own, since loading libmicrohttpd would slow the start of every command.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB page CONFIGURE_DEPENDS ${web}/*.html ${web}/*.css ${web}/*.js)
list(REMOVE_ITEM page ${web}/types.js)
add_custom_command(OUTPUT page.c DEPENDS ${page} embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.c "-DFILES=${page}" -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

# The other file of web/ that is built in: the script of the SVG flame graph.
set(script ${web}/svg/flame-graph.js)
set_source_files_properties(../formats/flame_graph.c TARGET_DIRECTORY everycall-tool PROPERTIES
  OBJECT_DEPENDS ${script} COMPILE_DEFINITIONS FLAME_GRAPH_SCRIPT="${script}")

add_library(everycall-viewer STATIC page.c assets.c builds.c calls.c functions.c heap.c html.c
  overview.c search.c selection.c source.c trees.c values.c viewer.c)
target_link_libraries(everycall-viewer everycall-tool)
target_link_libraries(everycall everycall-viewer)

add_executable(everycall-view http.c main.c routes.c)
target_link_libraries(everycall-view everycall-viewer microhttpd)
add_dependencies(everycall everycall-view)
install(TARGETS everycall-view DESTINATION libexec/everycall)
